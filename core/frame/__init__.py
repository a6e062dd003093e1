"""What a frame is: passes, draws, pipeline state and fragments. It knows neither scenes nor OpenGL."""
