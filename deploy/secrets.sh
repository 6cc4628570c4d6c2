#!/bin/sh
# Writes new secrets for docker-compose.yml to the file $1, by default .env. It never overwrites a file.
set -eu
env_file=${1:-.env}
generate_secret() { od -An -N32 -tx1 /dev/urandom | tr -d ' \n'; }

if [ -e "$env_file" ]; then
    echo "$env_file exists, and was left as it is." >&2
    exit 1
fi
umask 077
cat > "$env_file" <<END
RAREBIRD_ADMIN_KEY=rb_$(generate_secret)
RAREBIRD_SECRET=$(generate_secret)
POSTGRES_PASSWORD=$(generate_secret)
REDIS_PASSWORD=$(generate_secret)
END
echo "Wrote $env_file. RAREBIRD_ADMIN_KEY in it is your first API key." >&2
