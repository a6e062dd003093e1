// The texture unit and the blend unit do any conversion between sRGB and linear light.
uniform sampler2D mask;
out vec4 result;

void main() {
    result = texelFetch(mask, ivec2(gl_FragCoord.xy), 0);
}
