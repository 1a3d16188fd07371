#!/usr/bin/env bash
# JupyterHub 5.0.0 (old) or 5.1.0 (fixed): the hub alone, without a proxy or notebooks.
. "$(dirname "${BASH_SOURCE[0]}")/lib.sh"

start_app() {
  local name
  use_release jupyterhub jupyterhub 5.0.0 5.1.0 SQLAlchemy==2.0.32 tornado==6.4.1
  for name in BOSS ALICE BOB; do
    echo "${name}_TOKEN=$(python3 -c 'import secrets; print(secrets.token_hex(16))')" >>"$DATA/env"
  done
  cd "$APP"
  cp "$HERE/jupyterhub_config.py" "$APP"
  "$VENV/bin/python" -c 'from jupyterhub import apihandlers
for route, *_ in apihandlers.default_handlers: print("/hub" + route)' >"$DATA/routes.txt"
  serve /hub/login env "HUB_ENV=$DATA/env" "$VENV/bin/jupyterhub" -f "$APP/jupyterhub_config.py"
}

main "$@"
