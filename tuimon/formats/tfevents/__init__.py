"""TensorBoard's event files, read without TensorBoard, which is slow to import and to run."""
