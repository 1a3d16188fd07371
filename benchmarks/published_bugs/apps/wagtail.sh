#!/usr/bin/env bash
# Wagtail 6.0.2 (old) or 7.0.7 (fixed).
. "$(dirname "${BASH_SOURCE[0]}")/lib.sh"

start_app() {
  use_release wagtail wagtail 6.0.2 7.0.7 Django==4.2.16
  seed_django_site wagtail_site
  serve /admin/login/ "$VENV/bin/python" "$APP/manage.py" runserver --noreload --skip-checks --insecure "127.0.0.1:$PORT"
}

main "$@"
