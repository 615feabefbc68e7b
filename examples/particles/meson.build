project('particles', 'cpp')

executable('particles', 'particles.cpp')
