"""The joint model in torch: its network, training examples, calibration and ONNX graphs."""
