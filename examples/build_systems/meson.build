# FC=f2gpu-fc meson setup build && meson compile -C build
project('springs', 'fortran')

sources = ['src/potential.F90', 'src/particles.f90']
physics = static_library('physics', sources, fortran_args: '-DUSE_DOUBLE')
executable('springs', 'app/main.f90', link_with: physics)
