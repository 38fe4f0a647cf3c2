# `make run` builds for the best target and runs on two ranks.
RANKS ?= 2

halo: halo.f90
	F2GPU_FC=mpif90 f2gpu-fc -O2 $< -o $@

run: halo
	mpirun -np $(RANKS) ./halo

clean:
	rm -f halo

.PHONY: run clean
