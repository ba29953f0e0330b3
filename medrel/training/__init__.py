"""What the run scripts share: flags, the Trainer, output folders, cards and publishing."""
