#!/usr/bin/env bash
# Puts the Python tools in FOLDER/venv and Spark's jars in FOLDER/jars. Does nothing when both are up to date.
# Usage: install-test-tools.sh FOLDER
set -euo pipefail

tools=${1:?usage: $0 FOLDER}
scripts=$(dirname "$0")
requirements=$scripts/requirements.txt
copy_goal=org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy

install_venv() {
    local venv=$tools/venv
    # The copy of the requirements is made last, so an interrupted installation is started again.
    if cmp -s "$requirements" "$venv/requirements.txt" && "$venv/bin/python" -c '' 2>/dev/null; then
        return
    fi
    echo "Installing the Python test tools in $venv"
    "${PYTHON3:-/usr/bin/python3}" -m venv --clear "$venv"
    "$venv/bin/pip" install --quiet --use-pep517 --requirement "$requirements"
    cp "$requirements" "$venv/requirements.txt"
}

# Usage: install_jar GROUP ARTIFACT VERSION SHA256
install_jar() {
    local jar=$tools/jars/$2-$3.jar
    pinned_jars+=("$jar")
    if sha256sum --check --status <<<"$4  $jar" 2>/dev/null; then
        return
    fi
    echo "Fetching $2 $3"
    rm -f "$jar"
    mvn --batch-mode --quiet "$copy_goal" -Dartifact="$1:$2:$3" -DoutputDirectory="$tools/jars"
    if ! sha256sum --check --quiet <<<"$4  $jar"; then
        rm -f "$jar"
        exit 1
    fi
}

# Spark is given the whole folder, so a jar of an earlier pin must not stay there.
remove_unpinned_jars() {
    local jar
    for jar in "$tools"/jars/*.jar; do
        [[ " ${pinned_jars[*]} " == *" $jar "* ]] || rm "$jar"
    done
}

mkdir -p "$tools/jars"
pinned_jars=()
install_venv
install_jar org.apache.iceberg iceberg-spark-runtime-4.1_2.13 1.12.0 \
    3123c3798af642dd537230923548e013ef41cc28b6626e5225808cf5670a0f82
install_jar org.xerial sqlite-jdbc 3.50.3.0 \
    a3f53a2aa15ae9425a9e793bbe9c8e5288febeb4b65ef5c1a4e80d4c2045cf08
remove_unpinned_jars
