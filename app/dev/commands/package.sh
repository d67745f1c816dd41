# package: Build an archive, a .deb, an sdist and a wheel in dist/, and try each away from the checkout
need_apt dpkg-dev file
generators=TGZ
if have dpkg-shlibdeps; then generators='TGZ;DEB'; fi
build package acksim
rm -rf dist
cpack --config build/package/CPackConfig.cmake -G "$generators" -B build/package/packed
mkdir dist
find build/package/packed -maxdepth 1 -type f -exec mv {} dist \;

# The sdist carries the report's page, so that its users need no Node. The wheel is built from the sdist.
npm run --silent --prefix app/web dist
need_python
# Unpacked below the checkout and built in a folder of the same name, it finds the library's objects in ccache.
if have ccache; then export CMAKE_CXX_COMPILER_LAUNCHER=ccache; fi
CXX=${CXX:-c++} TMPDIR=$root/build SKBUILD_BUILD_DIR=build/package CMAKE_BUILD_PARALLEL_LEVEL=$jobs \
  python -m build --no-isolation --skip-dependency-check

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
try_program() { "$1" run prefetch-matrix --report report.html >/dev/null && say "$2 works"; }

tar -xf "$root"/dist/acksim-*-"$(uname -s)"-*.tar.gz --strip-components 1
try_program bin/acksim "the archive"

if [[ $generators = *DEB ]]; then
  dpkg-deb --extract "$root"/dist/*.deb deb
  try_program deb/usr/bin/acksim "the .deb"
fi

python -m venv --system-site-packages venv
venv/bin/pip install --quiet --no-index --no-deps "$root"/dist/*.whl
venv/bin/acksim-lab --help >/dev/null
venv/bin/python -c 'import acksim; assert acksim.run("prefetch-matrix").ok'
try_program venv/bin/acksim "the wheel"
ls -lh "$root/dist"
