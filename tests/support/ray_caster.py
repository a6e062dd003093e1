"""A plain ray caster for unlit scenes, which shares no code with the renderer."""

import numpy as np

EDGE = 2e-3


def _encode(linear):
    return 255 * np.where(linear <= 0.0031308, linear * 12.92, 1.055 * linear ** (1 / 2.4) - 0.055)


class Cast:
    """Every triangle's hits, in draw order. `unsure` marks the pixels at an edge, or where two depths nearly meet."""

    def __init__(self, scene, view):
        width, height = view.size
        eye = np.array(view.eye)
        forward = (np.array(view.target) - eye) / np.linalg.norm(np.array(view.target) - eye)
        right = np.cross(forward, (0, 1, 0)) / np.linalg.norm(np.cross(forward, (0, 1, 0)))
        x, y = np.meshgrid(np.arange(width) + 0.5 - width / 2, height / 2 - np.arange(height) - 0.5)
        pitch = np.tan(np.radians(view.fov / 2)) * 2 / height
        rays = forward + pitch * (x[..., None] * right + y[..., None] * np.cross(right, forward))
        self.background, self.hits = np.array(view.background, float), []
        self.unsure = np.zeros((height, width), bool)
        for draw in scene.draw(view):
            item = scene.find(draw.path)
            mesh, world = item.ranges[draw.range].mesh, item.world_matrix
            for triangle in mesh.indices.reshape(-1, 3):
                corners = mesh.positions[triangle] @ world[:3, :3].T + world[:3, 3]
                self._hit(draw, corners, mesh.uvs[triangle], eye, rays, np.linalg.det(world) < 0)
        depths = np.sort([np.where(hit["inside"], hit["depth"], -at) for at, hit in enumerate(self.hits, 1)], axis=0)
        gaps = np.diff(depths, axis=0)
        self.unsure |= ((gaps > 1e-9) & (gaps < 0.02)).any(0)

    def _hit(self, draw, corners, uvs, eye, rays, mirrored):
        a, b, c = corners
        normal, material = np.cross(b - a, c - a), draw.material
        depth = (a - eye) @ normal / (rays @ normal)
        point = eye + rays * depth[..., None]
        weights = np.stack([np.cross(q - point, r - point) @ normal for q, r in ((b, c), (c, a), (a, b))], 2)
        weights /= normal @ normal
        inside = (weights.min(2) >= 0) & (depth > 0)
        self.unsure |= np.abs(weights.min(2)) < EDGE
        alpha = np.full(depth.shape, material.color[3])
        if material.texture:
            pixels = material.texture.image.pixels
            texel = weights @ uvs * pixels.shape[1::-1]
            self.unsure |= inside & (np.abs(texel - texel.round()).min(2) < 10 * EDGE)
            column, row = (texel.astype(int) % pixels.shape[1::-1]).transpose(2, 0, 1)
            alpha *= pixels[row, column, 3] / 255
        self.hits.append({
            "draw": draw, "inside": inside, "depth": depth, "color": _encode(np.array(material.color[:3])),
            "alpha": alpha if material.blends else np.ones_like(alpha),
            "back": not material.double_sided and ((eye - a) @ normal < 0) != mirrored,
            "cut": (alpha < material.alpha_cutoff) & (material.alpha_mode == "mask"),
        })  # fmt: skip

    def pixel(self, x, y):
        """The colour, the exact colour, and (path, result) for each fragment."""
        hits = [hit for hit in self.hits if hit["inside"][y, x]]

        def paint(ordered, blended_writes):
            color, nearest, results = self.background, np.inf, []
            for hit in ordered:
                draw, depth, alpha = hit["draw"], round(hit["depth"][y, x], 7), hit["alpha"][y, x]
                if hit["back"] or hit["cut"][y, x]:
                    result = "back-face" if hit["back"] else "cut-out"
                elif depth >= nearest and draw.render_pass != "overlay":
                    result = "failed-depth"
                else:
                    result = "blended" if draw.material.blends else "written"
                    keeps = 1 if draw.material.alpha_mode == "additive" else 1 - alpha
                    color = np.minimum(color * keeps + hit["color"] * alpha, 255)
                    writes = draw.render_pass == "blended" and draw.material.depth_write and blended_writes
                    nearest = depth if writes or draw.render_pass == "opaque" else nearest
                results.append((draw.path, result))
            return color, results

        def exact_place(hit):
            render_pass = ("opaque", "blended", "overlay").index(hit["draw"].render_pass)
            return render_pass, -round(hit["depth"][y, x], 7) if render_pass == 1 else 0

        color, results = paint(hits, True)
        return color, paint(sorted(hits, key=exact_place), False)[0], results
