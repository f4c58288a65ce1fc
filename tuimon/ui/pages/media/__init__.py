"""The pages for logged images, audio and text."""
