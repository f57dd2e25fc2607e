#!/bin/sh
# install-torch.sh PYTHON xpu|cpu: that build of the pinned PyTorch, from PyTorch's own index.
set -eu
pins=$(grep -Eo '^(torch|torchvision)==[0-9.]+' "$(dirname "$0")/../constraints.txt" | sed "s/\$/+$2/")
# shellcheck disable=SC2086  # One argument for each pin.
exec "$1" -m pip install --index-url "https://download.pytorch.org/whl/$2" $pins
