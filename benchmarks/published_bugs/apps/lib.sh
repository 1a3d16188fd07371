# shellcheck shell=bash
# Sourced by the launchers here, each of which starts one of two releases: RELEASE=old|fixed NAME.sh start|stop PORT DATA_DIR
# A start leaves the accounts in DATA_DIR/env, and the application's own list of routes in DATA_DIR/routes.txt.
. "$(dirname "${BASH_SOURCE[0]}")/../../../tests/apps/launch/lib.sh"
HERE=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
[[ ${RELEASE:-} =~ ^(old|fixed)$ ]] || die "set RELEASE to old or fixed"

# use_release NAME PACKAGE OLD FIXED PIN...: set VENV to an environment with that release of the package.
use_release() {
  local name=$1 package=$2 version=$3
  if [ "$RELEASE" = fixed ]; then version=$4; fi
  shift 4
  export PIP_CONSTRAINT=$HERE/pins/$name-$RELEASE.txt
  use_venv "$name" "$package==$version" "$@"
}

# seed_django_site FOLDER: copy the site, fill its database, and list its routes.
seed_django_site() {
  cp -r "$HERE/$1/." "$APP"
  cd "$APP"
  logged "$VENV/bin/python" "$APP/seed.py" "$PORT"
  PYTHONPATH=$APP "$VENV/bin/python" "$HERE/django_routes.py" >"$DATA/routes.txt" 2>>"$DATA/setup.log"
}
