// Each pixel tests one cluster of triangles, and sets a bit for each that may show in the picture.
// In doubt a triangle is kept. A comparison with NaN is false, so each test is written as a reason to drop it.
#include "camera.glsl"

uniform isamplerBuffer clusterTable;  // First index, number of triangles, primitive instance, and these flags.
const int DROPS_CLOCKWISE = 1, DROPS_ANTICLOCKWISE = 2, MAY_BE_HIDDEN = 4;
uniform usamplerBuffer indexTable;
uniform samplerBuffer positionTable;
uniform samplerBuffer primitiveTable;
uniform samplerBuffer depthTable;  // With CELL: what furthest_depths in occlusion.py returns.
uniform vec2 pictureSize;

out uvec4 bits;  // The triangles that may show, and those of them that have each of the OCCLUDER_AREAS.

// The rasteriser rounds a corner to a 256th of a pixel.
const float SNAPPING = 0.5 / 256.0;
// A bound on how far the matrix products here and in primitive.vert can differ, as a share of the sum of their terms.
const float ROUNDING = 1e-6;
// A triangle whose box holds more pixel centres than these is taken to cover one.
const int COLUMNS = 2, ROWS = 3;

// A triangle in pixels, with pixel centres at whole numbers.
struct Footprint {
    vec2 low, high;  // Its box, with room for rounding.
    vec2 first;      // The first pixel centre in that box.
    vec3 edges;      // The edge functions there, and their steps to the right and upwards.
    vec3 stepX, stepY;
    float area;      // Doubled, and positive if it is anticlockwise.
    float margin;    // How far rounding can move a corner along each axis.
    float slack;     // How much that can change the area.
};

float least(vec3 values) {
    return min(min(values.x, values.y), values.z);
}

float most(vec3 values) {
    return max(max(values.x, values.y), values.z);
}

mat4 absolute(mat4 matrix) {
    return mat4(abs(matrix[0]), abs(matrix[1]), abs(matrix[2]), abs(matrix[3]));
}

vec4 corner(int index) {
    return vec4(texelFetch(positionTable, int(texelFetch(indexTable, index).x)).xyz, 1.0);
}

// Takes the three corners, each of which may be off by `margin`.
Footprint footprint(vec3 x, vec3 y, float margin) {
    vec2 low = vec2(least(x), least(y)) - margin, high = vec2(most(x), most(y)) + margin, first = ceil(low);
    x -= first.x;
    y -= first.y;
    vec3 edges = x.yzx * y.zxy - x.zxy * y.yzx;
    float slack = 2.0 * margin * (high.x - low.x + high.y - low.y), area = edges.x + edges.y + edges.z;
    return Footprint(low, high, first, edges, y.yzx - y.zxy, x.zxy - x.yzx, area, margin, slack);
}

// However its corners round, it stays within the triangle whose edges are moved out by the margin.
bool missesCentres(Footprint own) {
    float winding = own.area < 0.0 ? -1.0 : 1.0;
    vec3 stepX = own.stepX * winding, stepY = own.stepY * winding;
    vec3 edges = own.edges * winding + own.margin * (abs(stepX) + abs(stepY)) + 16.0 * ROUNDING;
    bool misses = all(lessThan(own.high - own.first, vec2(COLUMNS, ROWS)));
    for (int row = 0; row < ROWS; row++) {
        for (int column = 0; column < COLUMNS; column++) {
            bool isOutside = any(lessThan(edges + stepX * float(column) + stepY * float(row), vec3(0.0)));
            misses = misses && isOutside;
        }
    }
    return misses;
}

#ifdef CELL
// A bound on the window depth of its fragments. `clipError` bounds the rounding of each corner's z and w.
float nearestDepth(Footprint own, vec3 z, vec3 scale, vec3 clipError) {
#ifdef LOG_DEPTH
    vec3 depths = -scale;
    float error = most(clipError * scale * scale);
#else
    vec3 depths = z * scale;
    float error = most(clipError * scale);
#endif
    // These depths are linear across the picture. A pixel may lie just outside the corners, and so be nearer.
    float nearest = least(depths) - error;
    nearest -= (most(depths) + error - nearest) * 4.0 * own.slack / max(abs(own.area) - own.slack, 1e-30);
#ifdef LOG_DEPTH
    return logDepth(-1.0 / nearest) - 2.0 * ROUNDING;
#else
    return nearest * 0.5 + 0.5 - ROUNDING;
#endif
}

// Four overlapping squares of one level cover its box.
float furthestDepth(Footprint own, ivec2 cells) {
    ivec2 low = clamp(ivec2(own.first) / CELL, ivec2(0), cells - 1);
    ivec2 high = clamp(ivec2(own.high) / CELL, low, cells - 1);
    // The exponent of a float is its log2, rounded down.
    int level = (floatBitsToInt(float(max(high.x - low.x, high.y - low.y) + 1)) >> 23) - 127;
    high = max(low, high + 1 - (1 << level));
    ivec2 rows = (level * cells.y + ivec2(low.y, high.y)) * cells.x;
    return max(
        max(texelFetch(depthTable, rows.x + low.x).x, texelFetch(depthTable, rows.x + high.x).x),
        max(texelFetch(depthTable, rows.y + low.x).x, texelFetch(depthTable, rows.y + high.x).x)
    );
}
#endif

void main() {
    ivec4 cluster = texelFetch(clusterTable, int(gl_FragCoord.y) * CLUSTERS_IN_ROW + int(gl_FragCoord.x));
    mat4 world = transpose(mat4(
        texelFetch(primitiveTable, cluster.z * 4),
        texelFetch(primitiveTable, cluster.z * 4 + 1),
        texelFetch(primitiveTable, cluster.z * 4 + 2),
        vec4(0.0, 0.0, 0.0, 1.0)
    ));
    mat4 toClip = viewProjection * world, terms = absolute(viewProjection) * absolute(world) * ROUNDING;
    vec2 size = pictureSize, halfSize = size / 2.0;
    // The dot products of these with a corner's absolute value bound its rounding, before the division by w.
    vec4 pixelError = vec4(halfSize, 0.0, max(halfSize.x, halfSize.y)) * terms;
    vec4 depthError = vec4(0.0, 0.0, 1.0, 1.0) * terms;
    float droppedWinding = float((cluster.w & DROPS_ANTICLOCKWISE) != 0) - float((cluster.w & DROPS_CLOCKWISE) != 0);

    bits = uvec4(0u);
    for (int triangle = 0; triangle < cluster.y; triangle++) {
        int index = cluster.x + 3 * triangle;
        mat3x4 corners = mat3x4(corner(index), corner(index + 1), corner(index + 2));
        mat3x4 magnitudes = mat3x4(abs(corners[0]), abs(corners[1]), abs(corners[2]));
        mat4x3 clip = transpose(toClip * corners);  // The three x, then the three y, z and w.
        vec3 scale = 1.0 / clip[3], clipError = depthError * magnitudes;
        Footprint own = footprint(
            clip[0] * scale * halfSize.x + (halfSize.x - 0.5),
            clip[1] * scale * halfSize.y + (halfSize.y - 0.5),
            SNAPPING + most(pixelError * magnitudes * scale)
        );

        bool isBetweenPlanes = all(lessThan(abs(clip[2]), clip[3]));
        bool hasNoPixel = any(greaterThan(max(own.first, 0.0), min(own.high, size - 1.0)));
        // Clipping cuts a triangle into new ones, which round in their own ways.
        bool isUnclipped = all(greaterThan(own.low, vec2(-0.5))) && all(lessThan(own.high, size - 0.5));
        bool isUnseen = missesCentres(own) || own.area * droppedWinding > own.slack;
#ifdef CELL
        float furthest = furthestDepth(own, (ivec2(size) + CELL - 1) / CELL);
        bool isBehind = nearestDepth(own, clip[2], scale, clipError) > furthest;
        isUnseen = isUnseen || (isBehind && (cluster.w & MAY_BE_HIDDEN) != 0);
#endif
        bvec3 isTooNear = lessThan(clip[2] + clip[3], -clipError);
        bool isDropped = all(isTooNear) || (isBetweenPlanes && (hasNoPixel || (isUnclipped && isUnseen)));
        // What the near plane cuts has no area to go by. It is often a floor or a wall, but does not count for much.
        float area = isBetweenPlanes ? abs(own.area) / 2.0 : any(isTooNear) ? OCCLUDER_AREAS.z : 0.0;
        bits |= (isDropped ? uvec4(0u) : uvec4(true, greaterThanEqual(vec3(area), OCCLUDER_AREAS))) << triangle;
    }
}
