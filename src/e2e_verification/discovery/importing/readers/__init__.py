"""Reads HAR files, `curl` commands and Postman collections into one form."""
