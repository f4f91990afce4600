#!/usr/bin/env bash
# Puts the Python tools in FOLDER/venv and the jars of jars.txt beside it. Does nothing when all are up to date.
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

# Prints "FILE GROUP ARTIFACT VERSION SHA256" for each line of jars.txt, with FILE relative to the tools' folder.
pins() {
    awk '/^[^#]/ { split($2, id, ":"); print $1 "/" id[2] "-" id[3] ".jar", id[1], id[2], id[3], $3 }' "$scripts/jars.txt"
}

is_intact() {
    sha256sum --check --status <<<"$2  $tools/$1" 2>/dev/null
}

# Usage: fetch ARTIFACT_ITEMS. One start of Maven fetches them all.
fetch() {
    cat >"$tools/pom.xml" <<POM
<project>
  <modelVersion>4.0.0</modelVersion><groupId>neve</groupId><artifactId>test-tools</artifactId><version>0</version>
  <build><plugins><plugin>
    <artifactId>maven-dependency-plugin</artifactId><version>3.8.1</version>
    <configuration><artifactItems>$1</artifactItems></configuration>
  </plugin></plugins></build>
</project>
POM
    mvn --batch-mode --quiet --file "$tools/pom.xml" "$copy_goal"
    rm "$tools/pom.xml"
}

install_jars() {
    local file group artifact version sum items=
    while read -r file group artifact version sum; do
        is_intact "$file" "$sum" && continue
        rm -f "$tools/$file"
        items+="<artifactItem><groupId>$group</groupId><artifactId>$artifact</artifactId><version>$version</version>"
        items+="<outputDirectory>${file%/*}</outputDirectory></artifactItem>"
    done < <(pins)
    [ -n "$items" ] || return 0

    echo "Fetching jars into $tools"
    fetch "$items"
    while read -r file _ _ _ sum; do
        is_intact "$file" "$sum" && continue
        echo "$file does not have the checksum in $scripts/jars.txt" >&2
        rm -f "$tools/$file"
        exit 1
    done < <(pins)
}

# Whole folders go on the class path, so a jar of an earlier pin must not stay there.
remove_unpinned_jars() {
    local jar pinned
    pinned=$(pins | cut -d ' ' -f 1)
    for jar in "$tools"/{jars,flink}/*.jar; do
        grep -qxF "${jar#"$tools"/}" <<<"$pinned" || rm "$jar"
    done
}

mkdir -p "$tools"
install_venv
install_jars
remove_unpinned_jars
