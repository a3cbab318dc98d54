"""What passes between a caller and a worker."""
