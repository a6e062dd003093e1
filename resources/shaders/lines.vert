#include "camera.glsl"

layout(location = 0) in vec3 position;
layout(location = 1) in vec4 color;
out vec4 vColor;
out float vDepth;

void main() {
    vColor = color;
    gl_Position = viewProjection * vec4(position, 1.0);
    vDepth = depthRange.z > 0.0 ? mix(depthRange.x, depthRange.y, gl_Position.z * 0.5 + 0.5) : gl_Position.w;
    // The frame's planes fit the scene, and must not clip the editor's own lines.
    gl_Position.z = depthRange.z > 0.0 ? 0.0 : gl_Position.w * 0.999 - depthRange.x * 0.01;
}
