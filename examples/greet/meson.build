project('greeting', 'c', default_options: ['optimization=g', 'debug=true'])

library = shared_library('greeting', 'greeting.c')
test('greets', executable('greet', 'main.c', link_with: library))
