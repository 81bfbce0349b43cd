#!/bin/sh
# Adds Holdshort to this user's application menu. It needs no administrator. Run it again if the folder moves.
set -eu
folder=$(cd "$(dirname "$0")" && pwd)
case $folder in
*[\"\`\$\\%\|\&]*)
    echo "A menu entry can't name this folder. Move it to a path without \" \` \$ \\ % | or &." >&2
    exit 2
    ;;
esac
menu=${XDG_DATA_HOME:-$HOME/.local/share}/applications
mkdir -p "$menu"
sed "s|@FOLDER@|$folder|" "$folder/holdshort.desktop" >"$menu/holdshort.desktop"
echo "Added $menu/holdshort.desktop"
