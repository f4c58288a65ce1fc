"""TensorBoard's event files, read without TensorBoard or protobuf, which are slow to import and to run."""
