#!/usr/bin/env bash
# Django's admin, 2.1.1 (old) or 2.1.15 (fixed).
. "$(dirname "${BASH_SOURCE[0]}")/lib.sh"

start_app() {
  use_release django21 Django 2.1.1 2.1.15 setuptools==69.5.1
  seed_django_site django_site
  serve /admin/login/ "$VENV/bin/python" "$APP/serve.py" "$PORT"
}

main "$@"
