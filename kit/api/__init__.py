"""What `import kit` offers, and all that the command line and the service call."""
