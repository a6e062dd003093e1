// Posing rasterises nothing, but some drivers link no program without this stage.
void main() {}
