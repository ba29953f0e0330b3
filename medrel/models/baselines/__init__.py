"""The papers' models: the pair model, the SVM and the BiLSTM-CRF."""
