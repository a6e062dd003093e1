// Samples the level before, between its texels.
uniform sampler2DArray map0;
in vec3 place;
out vec4 color;

void main() {
    color = textureLod(map0, place, 0.0);
}
