// Of length 1, on the side that is seen.
vec3 surfaceNormal(vec3 v) {
    float side = gl_FrontFacing ? 1.0 : -1.0;
    vec3 n = vNormal * side;
#if defined(FLAT_NORMALS) || defined(NORMAL_TEXTURE)
    vec3 dx = dFdx(vPosition), dy = dFdy(vPosition);
    float scale = 1.0 / max(dot(abs(dx) + abs(dy), vec3(1.0)), 1e-30);
    dx *= scale;
    dy *= scale;
#endif
#ifdef FLAT_NORMALS
    if (vNormal == vec3(0.0)) n = cross(dx, dy);
#endif
    n = dot(n, n) > 1e-30 ? normalize(n) : v;
#ifdef NORMAL_TEXTURE
    // Without the mesh's tangents, U gives one. glTF's V runs down, and its green up.
    vec2 uv = vUv[NORMAL_TEXTURE], uvX = dFdx(uv), uvY = dFdy(uv);
    // Where a face's UVs lie on a line, the area is only rounding, and would tilt each pixel at random.
    float area = uvX.x * uvY.y - uvX.y * uvY.x, rounding = 1e-6 * dot(abs(uv) + 0.25, abs(uvX.yx) + abs(uvY.yx));
    float turn = abs(area) > rounding ? sign(area) : 0.0, hand = -turn;
    vec3 t = (dx * uvY.y - dy * uvX.y) * turn;
#ifdef TANGENTS
    if (vTangent.w != 0.0 && vTangent.xyz != vec3(0.0)) {
        t = vTangent.xyz;
        hand = sign(vTangent.w) * side;
    }
#endif
    t -= n * dot(n, t);
    t *= inversesqrt(max(dot(t, t), 1e-36));
    vec3 bump = texture(map2, vec3(uv, LAYER(2))).xyz * 2.0 - 1.0;
    bump.xy *= mapStrength.x * vMirror;
#ifndef KEEPS_TANGENTS
    // From behind the whole normal is reversed, so a bump is a dent.
    bump.xy *= side;
#endif
    n = normalize(t * bump.x + cross(n, t) * (hand * bump.y) + n * max(bump.z, 1e-3));
#endif
    return n;
}
