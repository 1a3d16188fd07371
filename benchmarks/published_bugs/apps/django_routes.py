"""Print every route of the Django site in the working directory, as its URL patterns are written."""

import os

import django
from django.urls import get_resolver


def routes(patterns, prefix=""):
    for each in patterns:
        if hasattr(each, "url_patterns"):
            yield from routes(each.url_patterns, prefix + str(each.pattern))
        else:
            yield prefix + str(each.pattern)


os.environ["DJANGO_SETTINGS_MODULE"] = "settings"
django.setup()
for route in routes(get_resolver().url_patterns):
    print("/" + route)
