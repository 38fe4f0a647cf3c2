# make -j FC=f2gpu-fc
FFLAGS = -O2 -DUSE_DOUBLE
VPATH = src app

springs: main.o particles.o potential.o
	$(FC) $(FFLAGS) $^ -o $@

%.o: %.f90
	$(FC) $(FFLAGS) -c $< -o $@
%.o: %.F90
	$(FC) $(FFLAGS) -c $< -o $@

main.o: particles.o
particles.o: potential.o

.PHONY: clean
clean:
	rm -f springs *.o *.mod *.f2gpu
