#include "camera.glsl"

in vec4 vColor;
in float vDepth;
out vec4 result;

void main() {
    float near = depthRange.x, far = depthRange.y;
    float depth = vDepth * 1.004;  // Behind a floor that lies in the grid's plane.
#ifdef LOG_DEPTH
    float window = logDepth(depth);
#else
    float window = (depth - near) / (far - near) * (depthRange.z > 0.0 ? 1.0 : far / depth);
#endif
    gl_FragDepth = clamp(window, 0.0, 1.0);
    result = vColor;
}
