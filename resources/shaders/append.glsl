// Appends a fragment to the list of its pixel. core/render/fragment_buffer.py fills and reads these buffers.
layout(std430, binding = 0) buffer Places {
    uvec4 band;    // The lower left corner, and the width.
    uint place[];  // For each pixel, where its next fragment goes. One that needs no list has the top bit set.
};
layout(std430, binding = 2) writeonly buffer Fragments { uvec4 fragments[]; };
layout(std430, binding = 3) writeonly buffer Faces { uint faces[]; };

#ifdef LOG_DEPTH
// A depth that the shader works out is tested only after it has run, so it must make that test itself.
layout(std430, binding = 1) readonly buffer Depths { int storedDepth[]; };
// The fragment passes if its depth, less the stored one, lies in this range.
uniform ivec2 passingSteps;
#else
layout(early_fragment_tests) in;
#endif

void append(uvec4 fragment) {
    uint pixel = (uint(gl_FragCoord.y) - band.y) * band.z + uint(gl_FragCoord.x) - band.x;
#ifdef LOG_DEPTH
    int steps = int(fragment.w >> 8) - storedDepth[pixel];
    if (steps < passingSteps.x || steps > passingSteps.y) return;
#endif
    uint at = atomicAdd(place[pixel], 1u);
    if (at < uint(fragments.length())) {
        fragments[at] = fragment;
        faces[at] = uint(gl_PrimitiveID);
    }
}
