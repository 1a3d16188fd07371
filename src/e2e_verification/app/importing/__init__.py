"""The use case `import`."""
