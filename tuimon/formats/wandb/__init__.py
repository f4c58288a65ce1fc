"""The `.wandb` file of a Weights & Biases run."""
