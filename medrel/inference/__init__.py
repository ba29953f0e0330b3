"""Running trained models with numpy and ONNX Runtime: folders, components and decoding."""
