// Drops particles into a box, and finds the highest few after each step.
#include <algorithm>
#include <cstdio>
#include <vector>

struct Vector {
    float x, y;
    Vector operator+(Vector other) const { return {x + other.x, y + other.y}; }
    Vector operator*(float factor) const { return {x * factor, y * factor}; }
};

struct Particle {
    Vector position, velocity;
};

class World {
public:
    explicit World(int count) {
        for (int i = 0; i < count; i++)
            particles.push_back({{0, 1.0f + i * 37 % 101}, {i % 7 - 3.0f, 0}});
    }

    int step(float seconds) {
        int bounces = 0;
        for (Particle &particle : particles) {
            particle.velocity = particle.velocity + Vector{0, -9.8f} * seconds;
            particle.position = particle.position + particle.velocity * seconds;
            float depth = -particle.position.y;
            if (depth > 0) {
                float speed = -particle.velocity.y;
                particle.position.y = depth;
                particle.velocity.y = speed * 0.9f;
                bounces++; // The debugger stops here.
            }
        }
        return bounces;
    }

    float tenth_highest() const {
        std::vector<float> heights;
        for (const Particle &particle : particles)
            heights.push_back(particle.position.y);
        std::nth_element(heights.begin(), heights.begin() + 9, heights.end(), [](float a, float b) { return a > b; });
        return heights[9];
    }

private:
    std::vector<Particle> particles;
};

int main() {
    World world(5000);
    int total = 0;
    float height = 0;
    for (int frame = 0; frame < 1000; frame++) {
        total += world.step(0.01f);
        height = world.tenth_highest();
    }
    std::printf("%d bounces, and ten particles are above %.1f\n", total, height);
}
