FROM gcr.io/oss-fuzz-base/base-builder-rust
COPY . $SRC/surmise
COPY .clusterfuzzlite/build.sh $SRC/
WORKDIR $SRC/surmise
