#!/usr/bin/env bash
# library.sh LIBRARY: it exports exactly the calls of the public headers, loads without CUDA, and stays small.
# exports.txt lists those calls, so that removing one is noticed: programs depend on every line that has been released.
set -euo pipefail
library=$1
headers=$(dirname "$0")/../include

declared=$(cc -E -P -I"$headers" "$headers/cumat/cumat.h" | grep -oP '\bcumat_\w+(?=\()' | sort -u)
diff <(sort "$(dirname "$0")/exports.txt") <(echo "$declared")
diff <(echo "$declared") <(nm -D --defined-only "$library" | awk '{ print $3 }' | sort)

if readelf -d "$library" | grep -E 'NEEDED.*lib(cuda|cublas|cusparse)'; then
    echo "the library must load where these are absent"
    exit 1
fi

(($(stat -L -c %s "$library") < 40 * 1000 * 1000))

for header in "$headers"/cumat/*.h; do
    cc -std=c11 -Wall -Wextra -Wpedantic -Werror -fsyntax-only -I"$headers" -x c "$header"
    c++ -std=c++11 -Wall -Wextra -Wpedantic -Werror -fsyntax-only -I"$headers" -x c++ "$header"
done
echo "$(wc -l <<<"$declared") calls exported"
