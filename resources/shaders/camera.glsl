// Positions are relative to an anchor near the eye, so that far-off scenes keep their precision.
layout(std140) uniform Camera {
    mat4 viewProjection;
    vec4 toEye;        // At pixel (0, 0), and how it changes with each pixel.
    vec4 toEyeStepX;
    vec4 toEyeStepY;
    vec4 eye;
    vec4 keyLight;
    vec4 fillLight;
    vec4 depthRange;   // near, far, 1 if orthographic, 1 / log2(far / near)
};

float logDepth(float depth) {
    return log2(depth / depthRange.x) * depthRange.w;
}
