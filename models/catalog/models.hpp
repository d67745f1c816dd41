#pragma once

#include "models/brokers/rabbitmq/broker.hpp"
#include "models/brokers/redis/broker.hpp"
#include "models/brokers/sqs/broker.hpp"
#include "models/frameworks/amqp/consumer.hpp"
#include "models/frameworks/celery/pools/green/pool.hpp"
#include "models/frameworks/celery/pools/prefork/pool.hpp"
#include "models/frameworks/celery/pools/solo/pool.hpp"
#include "models/frameworks/celery/pools/threads/pool.hpp"
#include "models/frameworks/celery/worker.hpp"

// The only list of brokers, frameworks and pools. The first of each is the default.
namespace acksim::catalog {

using Brokers = TypeList<rabbitmq::Broker, redis::Broker, sqs::Broker>;
using Frameworks =
    TypeList<amqp::Consumer,
             celery::Worker<celery::prefork::Pool, celery::threads::Pool, celery::green::Gevent,
                            celery::green::Eventlet, celery::solo::Pool>>;

}  // namespace acksim::catalog
