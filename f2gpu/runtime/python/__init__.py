"""What generated Python needs at run time: arrays, arguments, devices and kernels."""
