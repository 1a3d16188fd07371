# Starts one step of action.yml.
# setup-python's build finds its own library only in the tool cache of GitHub's runners, or by LD_LIBRARY_PATH. The action
# keeps setup-python from setting that for the whole job, so it is set here, for self-hosted and container runners.
library="${SETUP_PYTHON%/bin/*}/lib"
if compgen -G "$library/libpython3*.so*" > /dev/null; then
  export LD_LIBRARY_PATH="$library${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
fi
exec "$ACTION_PYTHON" "$GITHUB_ACTION_PATH/scripts/action.py" "$1"
