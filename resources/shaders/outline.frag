uniform sampler2D mask;
uniform vec4 color;
uniform int width;
out vec4 result;

float at(ivec2 offset) {
    return texelFetch(mask, clamp(ivec2(gl_FragCoord.xy) + offset, ivec2(0), textureSize(mask, 0) - 1), 0).r;
}

void main() {
    float around = max(max(at(ivec2(width, 0)), at(ivec2(-width, 0))), max(at(ivec2(0, width)), at(ivec2(0, -width))));
    if (around <= at(ivec2(0))) discard;
    result = color;
}
