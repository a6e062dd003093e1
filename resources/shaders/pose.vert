uniform samplerBuffer bindTable;  // Pairs of layers, a texel a vertex: the rest pose, each joint set, each target.
uniform samplerBuffer poseTable;  // Each active target and its weight, then three rows for each joint.
uniform ivec4 sizes;              // Vertices, joint sets, where this mesh starts in poseTable, active targets.
uniform bool skinned;

out vec3 posedPosition;
out vec3 posedNormal;

vec4 bound(int pair, int layer) {
    return texelFetch(bindTable, (pair * 2 + layer) * sizes.x + gl_VertexID);
}

void main() {
    vec3 position = bound(0, 0).xyz, normal = bound(0, 1).xyz;
    for (int at = 0; at < sizes.w; at++) {
        vec2 target = texelFetch(poseTable, sizes.z + at).xy;
        position += bound(1 + sizes.y + int(target.x), 0).xyz * target.y;
        normal += bound(1 + sizes.y + int(target.x), 1).xyz * target.y;
    }
    if (skinned) {
        vec4 x = vec4(0.0), y = vec4(0.0), z = vec4(0.0);
        for (int set = 1; set <= sizes.y; set++) {
            vec4 joints = bound(set, 0), weights = bound(set, 1);
            for (int at = 0; at < 4; at++) {
                int row = sizes.z + sizes.w + int(joints[at]) * 3;
                x += texelFetch(poseTable, row) * weights[at];
                y += texelFetch(poseTable, row + 1) * weights[at];
                z += texelFetch(poseTable, row + 2) * weights[at];
            }
        }
        position = vec4(position, 1.0) * mat3x4(x, y, z);
        float size = max(length(x.xyz) + length(y.xyz) + length(z.xyz), 1e-30);
        vec3 a = x.xyz / size, b = y.xyz / size, c = z.xyz / size;
        normal = normal * mat3(cross(b, c), cross(c, a), cross(a, b));
    }
    posedPosition = position;
    posedNormal = dot(normal, normal) > 0.0 ? normalize(normal) : normal;
}
