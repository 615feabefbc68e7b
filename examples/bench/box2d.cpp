// Pours balls and crates into a tank, and lets them settle.
#include <Box2D/Box2D.h>
#include <cstdio>
#include <cstdlib>

static void add_wall(b2Body *tank, b2Vec2 from, b2Vec2 to) {
  b2EdgeShape edge;
  edge.Set(from, to);
  tank->CreateFixture(&edge, 0);
}

static void drop(b2World &world, int number) {
  b2BodyDef falling;
  falling.type = b2_dynamicBody;
  falling.position.Set(number * 7 % 17 - 8.0f, 30);
  b2CircleShape ball;
  b2PolygonShape crate;
  ball.m_radius = 0.5f;
  crate.SetAsBox(0.6f, 0.4f);
  world.CreateBody(&falling)->CreateFixture(number % 3 ? static_cast<b2Shape *>(&crate) : &ball, 1);
}

int main(int, char **arguments) {
  b2World world(b2Vec2(0, -10));
  b2BodyDef fixed;
  b2Body *tank = world.CreateBody(&fixed);
  add_wall(tank, b2Vec2(-10, 40), b2Vec2(-10, 0));
  add_wall(tank, b2Vec2(-10, 0), b2Vec2(10, 0));
  add_wall(tank, b2Vec2(10, 0), b2Vec2(10, 40));
  for (int step = 0; step < 10 * atoi(arguments[1]); step++) {
    if (step % 3 == 0)
      drop(world, step / 3);
    world.Step(1 / 60.0f, 8, 3);
  }
  printf("%d bodies, %d contacts\n", world.GetBodyCount(), world.GetContactCount());
}
