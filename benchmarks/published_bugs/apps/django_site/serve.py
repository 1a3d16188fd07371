"""A plain HTTP/1.0 server, since the runserver of 2.1.1 closes connections without saying so."""

import os
import sys
from socketserver import ThreadingMixIn
from wsgiref.simple_server import WSGIServer, make_server

from django.contrib.staticfiles.handlers import StaticFilesHandler
from django.core.wsgi import get_wsgi_application


class Server(ThreadingMixIn, WSGIServer):
    request_queue_size = 64


os.environ["DJANGO_SETTINGS_MODULE"] = "settings"
site = StaticFilesHandler(get_wsgi_application())
make_server("127.0.0.1", int(sys.argv[1]), site, Server).serve_forever()
