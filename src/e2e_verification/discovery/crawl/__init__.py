"""Finds an application's surfaces, and tries each as every role."""
