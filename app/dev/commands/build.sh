# build: Build the program, at build/acksim
build default acksim
