"""Running the encoder of a trained model in ONNX Runtime."""
