// One quad that covers a layer of an array texture, for each instance.
#extension GL_AMD_vertex_shader_layer : require
out vec3 place;

void main() {
    place = vec3(gl_VertexID == 1 || gl_VertexID == 2, gl_VertexID >= 2, gl_InstanceID);
    gl_Position = vec4(place.xy * 2.0 - 1.0, 0.0, 1.0);
    gl_Layer = gl_InstanceID;
}
