"""The state of one open document, without Qt: what is selected and hidden, the camera, and the frame to show."""
